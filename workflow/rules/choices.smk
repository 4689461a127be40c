use rule run_job as analyse_choices with:
    """Find a subject's curves and fit its quick models, or fit one slow model."""
    wildcard_constraints:
        stage="analyse_choices",
