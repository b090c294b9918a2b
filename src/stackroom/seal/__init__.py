"""Settings go in, and this process comes out without the network and most of the disk, for good.

Start reading at `policy`, which decides what stays allowed and applies `denying/` in order. What is
still possible is done by two helpers outside the seal, which are reached through a `channel`:

    porter       runs `errands`: the jobs that need the network, fixed before the seal is set
    file_broker  does the `opening` of files once a searched folder has been replaced
"""
