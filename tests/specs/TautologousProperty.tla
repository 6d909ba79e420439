\* expect verdict: ok
---- MODULE TautologousProperty ----
VARIABLE x
Init == x = 0
Next == x' = 1
Prop == []<>(x = 1) => TRUE
====
---- CONFIG TautologousProperty ----
INIT Init NEXT Next PROPERTY Prop
====
