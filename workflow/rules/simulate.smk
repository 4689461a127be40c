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


rule select_cell:
    """Find the highest cell of a finished sweep, which is then simulated on fresh seeds."""
    input:
        receipts=jobs.needs("select_cell"),
    output:
        receipt=jobs.receipt("select_cell"),
    log:
        jobs.log("select_cell"),
    threads: jobs.threads("select_cell")
    resources:
        mem_mb=jobs.mem_mb("select_cell"),
        runtime=jobs.runtime("select_cell"),
    shell:
        jobs.COMMAND
