"""The vocabulary of deeprel as plain data. Standard library only, Python 3.9 and later."""
