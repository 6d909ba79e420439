---- MODULE Toolbox ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE FiniteSets
LOCAL INSTANCE TLC
_TETrace == CHOOSE x : TRUE
_TEPosition == CHOOSE x : TRUE
====
