rule generate_trials:
    """Draw the chunks of cognitive trials in a bundle that are not in the store yet."""
    output:
        receipt=jobs.receipt("generate_trials"),
    log:
        jobs.log("generate_trials"),
    threads: jobs.threads("generate_trials")
    resources:
        mem_mb=jobs.mem_mb("generate_trials"),
        runtime=jobs.runtime("generate_trials"),
    shell:
        jobs.COMMAND
