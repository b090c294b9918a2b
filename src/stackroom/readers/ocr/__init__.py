"""A picture or a scanned page goes in, and its lines and tables come out.

Only `scans`, which keeps track of such pages, works without the extra `ocr`.
"""
