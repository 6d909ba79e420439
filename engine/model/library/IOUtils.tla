---- MODULE IOUtils ----
LOCAL INSTANCE TLC
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE SequencesExt

IOSerialize(val, file, compress) == CHOOSE x : TRUE
IODeserialize(file, compressed) == CHOOSE x : TRUE
Serialize(value, dest, options) == CHOOSE x : TRUE
Deserialize(src, options) == CHOOSE x : TRUE
IOExec(command) == CHOOSE x : TRUE
IOEnvExec(env, command) == CHOOSE x : TRUE
IOExecTemplate(command, parameters) == CHOOSE x : TRUE
IOEnvExecTemplate(env, command, parameters) == CHOOSE x : TRUE
IOEnv == CHOOSE x : TRUE
atoi(str) == CHOOSE x : TRUE
zeroPadN(n, width) ==
    FoldSet(LAMBDA place, digits : "0" \o digits, ToString(n), (Len(ToString(n)) + 1)..width)
====
