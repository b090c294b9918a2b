"""The requests that need no ranking: reads, lists, exact searches and overviews of folders."""
