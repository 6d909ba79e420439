\* expect verdict: ok
\* flags: --allow-exec
---- MODULE LibraryPrograms ----
EXTENDS IOUtils

ASSUME IOExec(<<"sh", "-c", "printf a; printf b >&2; exit 3">>) = [exitValue |-> 3, stdout |-> "a", stderr |-> "b"]
ASSUME IOExecTemplate(<<"echo", "%s-%s">>, <<"a", "b; c">>).stdout = "a-b; c\n"
ASSUME IOEnvExec([SIZE |-> 4], <<"printenv", "SIZE">>).stdout = "4\n"
====
---- CONFIG LibraryPrograms ----
====
