---- MODULE Json ----
LOCAL INSTANCE Sequences
LOCAL INSTANCE FiniteSets
LOCAL INSTANCE TLC
ToJson(value) == CHOOSE x : TRUE
ToJsonArray(value) == CHOOSE x : TRUE
ToJsonObject(value) == CHOOSE x : TRUE
JsonSerialize(file, value) == CHOOSE x : TRUE
JsonDeserialize(file) == CHOOSE x : TRUE
ndJsonSerialize(file, value) == CHOOSE x : TRUE
ndJsonDeserialize(file) == CHOOSE x : TRUE
====
