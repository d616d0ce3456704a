# Kubernetes, through github.com/containers/kubernetes-mcp-server.
#
# 1. Install it: npm install --global kubernetes-mcp-server@0.0.67, or take a binary from its releases.
# 2. Put a kubeconfig in ~/.kube/config. For the service, ~ is /var/lib/labhand, and the owner is labhand.
#    Its account's role is the outer limit of what any tool can do.
# 3. Run: labhand servers accept k8s
# 4. For the service, run: sudo systemctl restart labhand
servers:
  k8s:
    command: [kubernetes-mcp-server, --config, SETTINGS]
    read: [events_list, namespaces_list, nodes_log, nodes_stats_summary, nodes_top, pods_get, pods_list, pods_list_in_namespace, pods_log, pods_top, projects_list, resources_get, resources_list]
    # These delete, or run a program of the agent's choice, as any manifest can. Scaling is write.
    critical: ["*_delete", pods_exec, pods_run, resources_create_or_update]
