# fish completion for kcg, which works out the candidates itself.
complete --command kcg --exclusive --keep-order \
    --arguments '(command kcg __complete (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null)'
