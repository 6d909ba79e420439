---- MODULE CSV ----
LOCAL INSTANCE TLC
LOCAL INSTANCE Integers

CSVWrite(template, val, file) == CHOOSE x : TRUE
CSVWriteRecord(record, delim, headers, file) == CHOOSE x : TRUE
CSVRead(columns, delimiter, file) == CHOOSE x : TRUE
CSVRecords(file) == CHOOSE x : TRUE
====
