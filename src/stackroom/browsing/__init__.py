"""Whole answers, with no ranking: lists, exact searches and overviews of folders."""
