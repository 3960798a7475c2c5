"""For people who write methods: manuals drawn from the classes, and files to start from."""
