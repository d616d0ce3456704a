server:
  # These call a fixture tool, test_missing_capability, that labhand does not have.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
