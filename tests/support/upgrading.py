"""The changelog's upgrade steps, for the experiment file that release 0.1.0 stored."""


def upgraded(text):
    """With the keys that keep the file's meaning."""
    text = text.replace("horizon: 220", "horizon: 220, warmup: 0")
    return text.replace("task: wall", "task: wall\n    preset: none")
