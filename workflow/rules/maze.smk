# It declares no output, so Snakemake has nothing to delete, and no log, since the session needs the
# terminal and keeps a journal. The rig is held by a lock, which other runs also see.
# fmt: off[sort]
rule acquire:
    """Run a subject's next session on its rig: scripts/run acquire --config subject=NAME."""
    localrule: True
    retries: 0
    params:
        command=lambda wildcards: ACQUISITION,
    shell:
        "exec {params.command:q}"


rule simulate_sessions:
    """Take a virtual animal through its schedule on a simulated rig."""
    output:
        receipt=jobs.receipt("simulate_sessions"),
    log:
        jobs.log("simulate_sessions"),
    threads: jobs.threads("simulate_sessions")
    resources:
        mem_mb=jobs.mem_mb("simulate_sessions"),
        runtime=jobs.runtime("simulate_sessions"),
    shell:
        jobs.COMMAND


rule analyse_behaviour:
    """Rescore some subjects' visits, and find their learning curves, measures and strategies."""
    input:
        receipts=jobs.needs("analyse_behaviour"),
    output:
        receipt=jobs.receipt("analyse_behaviour"),
    log:
        jobs.log("analyse_behaviour"),
    threads: jobs.threads("analyse_behaviour")
    resources:
        mem_mb=jobs.mem_mb("analyse_behaviour"),
        runtime=jobs.runtime("analyse_behaviour"),
    shell:
        jobs.COMMAND
