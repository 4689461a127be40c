"""What a `choices` report says in words."""
