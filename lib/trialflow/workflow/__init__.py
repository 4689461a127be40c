"""What the Snakemake rules call, and how Snakemake is started."""
