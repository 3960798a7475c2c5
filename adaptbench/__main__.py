from adaptbench.cli import main

main(prog_name="adaptbench")
