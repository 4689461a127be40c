rule gather_tables:
    """Make an operation's tables, statistics and summary from its chunks."""
    input:
        receipts=jobs.needs("gather_tables"),
    output:
        receipt=jobs.receipt("gather_tables"),
    log:
        jobs.log("gather_tables"),
    shell:
        jobs.COMMAND
