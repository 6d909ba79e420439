\* expect verdict: error
\* expect exit: 75
\* expect error: line 2 of log.ndjson
---- MODULE LibraryBadLog ----
EXTENDS IOUtils, Json

ASSUME Serialize("1\nnull\n", "log.ndjson", [format |-> "TXT", charset |-> "UTF-8", openOptions |-> <<>>]).exitValue = 0
ASSUME ndJsonDeserialize("log.ndjson") # <<>>
====
---- CONFIG LibraryBadLog ----
====
