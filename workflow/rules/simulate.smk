rule simulate_trials:
    """Simulate the chunks of a bundle that are not in the store yet."""
    input:
        receipts=jobs.needs("simulate_trials"),
    output:
        receipt=jobs.receipt("simulate_trials"),
    log:
        jobs.log("simulate_trials"),
    threads: jobs.threads("simulate_trials")
    resources:
        gpu=jobs.gpus("simulate_trials"),
        mem_mb=jobs.mem_mb("simulate_trials"),
        runtime=jobs.runtime("simulate_trials"),
    shell:
        jobs.COMMAND
