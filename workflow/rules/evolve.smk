rule evolve_generations:
    """Replay a search's earlier generations, then run and store this job's own."""
    input:
        receipts=jobs.needs("evolve_generations"),
    output:
        receipt=jobs.receipt("evolve_generations"),
    log:
        jobs.log("evolve_generations"),
    threads: jobs.threads("evolve_generations")
    resources:
        gpu=jobs.gpus("evolve_generations"),
        mem_mb=jobs.mem_mb("evolve_generations"),
        runtime=jobs.runtime("evolve_generations"),
    shell:
        jobs.COMMAND


rule select_models:
    """Write the models of a finished search, for its held-out targets and later operations."""
    input:
        receipts=jobs.needs("select_models"),
    output:
        receipt=jobs.receipt("select_models"),
    log:
        jobs.log("select_models"),
    threads: jobs.threads("select_models")
    resources:
        mem_mb=jobs.mem_mb("select_models"),
        runtime=jobs.runtime("select_models"),
    shell:
        jobs.COMMAND
