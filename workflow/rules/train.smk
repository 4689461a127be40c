rule train_network:
    """Train one seed's network from its last checkpoint."""
    input:
        receipts=jobs.needs("train_network"),
    output:
        receipt=jobs.receipt("train_network"),
    log:
        jobs.log("train_network"),
    threads: jobs.threads("train_network")
    resources:
        mem_mb=jobs.mem_mb("train_network"),
        runtime=jobs.runtime("train_network"),
    shell:
        jobs.COMMAND
