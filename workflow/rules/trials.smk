rule generate_trials:
    """Draw the chunks of cognitive trials in a bundle that are not in the store yet."""
    output:
        receipt=jobs.receipt("generate_trials"),
    log:
        jobs.log("generate_trials"),
    shell:
        jobs.COMMAND
