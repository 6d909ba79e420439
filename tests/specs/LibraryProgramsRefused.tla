\* expect verdict: error
\* expect exit: 75
\* expect error: not allowed
---- MODULE LibraryProgramsRefused ----
EXTENDS IOUtils

ASSUME IOExec(<<"true">>).exitValue = 0
====
---- CONFIG LibraryProgramsRefused ----
====
