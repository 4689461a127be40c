rule draw_figures:
    """Draw an operation's figures from its tables."""
    input:
        receipts=jobs.needs("draw_figures"),
    output:
        receipt=jobs.receipt("draw_figures"),
    log:
        jobs.log("draw_figures"),
    threads: jobs.threads("draw_figures")
    resources:
        mem_mb=jobs.mem_mb("draw_figures"),
        runtime=jobs.runtime("draw_figures"),
    shell:
        jobs.COMMAND
