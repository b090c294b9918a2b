"""Recognises secrets, and takes them out of text. It touches no file and knows no setting.

shapes      finds private keys, tokens and passwords in a text
key_files   tells a file that exists to hold secrets, by its name or its content
documents   takes both out of a parsed document, whose lines keep their numbers
"""
