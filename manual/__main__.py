from manual.reference import write_reference

write_reference()
