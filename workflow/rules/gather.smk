rule gather_tables:
    """Make an operation's tables, statistics and summary from its chunks."""
    input:
        receipts=jobs.needs("gather_tables"),
    output:
        receipt=jobs.receipt("gather_tables"),
    log:
        jobs.log("gather_tables"),
    threads: jobs.threads("gather_tables")
    resources:
        mem_mb=jobs.mem_mb("gather_tables"),
        runtime=jobs.runtime("gather_tables"),
    shell:
        jobs.COMMAND
