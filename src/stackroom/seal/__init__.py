"""The seal takes the network, and most of the disk, away from this process for good.

Start reading at `policy`, which decides what stays allowed and applies the rest in order.

What denies:
    seccomp           the system calls by which data could leave (Linux)
    landlock          the files that the settings do not call for (Linux)
    hook              the network to Python code, where there is no seccomp
    selftest          finds out which of these is really in force
    kernel            makes raw system calls for them

What is still possible:
    errands           an errand is one job that needs the network, fixed before the seal is set
    connections       the errand that connects to an endpoint
    porter            the porter is the process outside the seal that runs errands
    errand_process    runs a single errand in a child, where there is no porter
    opening           opens files below the searched folders, never through a link
    file_broker       the process that does so once a searched folder has been replaced
    channel           carries requests to the porter and the file broker
    temporary_folder  a place to write when the cache cannot be written
"""
