rule publish_record:
    """Render an operation's report, seal its record, and rename that into place."""
    input:
        receipts=jobs.needs("publish_record"),
    output:
        receipt=jobs.receipt("publish_record"),
    log:
        jobs.log("publish_record"),
    threads: jobs.threads("publish_record")
    resources:
        mem_mb=jobs.mem_mb("publish_record"),
        runtime=jobs.runtime("publish_record"),
    shell:
        jobs.COMMAND


rule render_overview:
    """Render the experiment's report from its records."""
    input:
        receipts=jobs.needs("render_overview"),
    output:
        receipt=jobs.receipt("render_overview"),
    log:
        jobs.log("render_overview"),
    threads: jobs.threads("render_overview")
    resources:
        mem_mb=jobs.mem_mb("render_overview"),
        runtime=jobs.runtime("render_overview"),
    shell:
        jobs.COMMAND
