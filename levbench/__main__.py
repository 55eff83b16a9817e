from levbench.cli import main

main()
