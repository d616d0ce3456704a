// Package e2e tests the built binary from outside.
package e2e

import (
	"cmp"
	"slices"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/dockersuite"
	"labhand/internal/e2e/filesuite"
	"labhand/internal/e2e/hostsuite"
	"labhand/internal/e2e/labsuite"
	"labhand/internal/e2e/mssqlsuite"
	"labhand/internal/e2e/networksuite"
	"labhand/internal/e2e/prometheussuite"
	"labhand/internal/e2e/proxmoxsuite"
	"labhand/internal/e2e/rig"
	"labhand/internal/e2e/systemdsuite"
)

func suites() []contract.Suite {
	var onHosts []contract.Suite
	for _, suite := range []func(rig.Booter) contract.Suite{dockersuite.Suite, systemdsuite.Suite, hostsuite.Suite, filesuite.Suite} {
		remote := suite(rig.BootOverSSH)
		remote.Name = remote.Module + " over SSH"
		onHosts = append(onHosts, suite(rig.Boot), remote)
	}
	return slices.Concat(onHosts, proxmoxsuite.Suites(), networksuite.Suites(), mssqlsuite.Suites(), labsuite.Suites(), prometheussuite.Suites())
}

func TestEveryToolAndParameterHasACase(t *testing.T) {
	contract.Covered(t, contract.Catalogue(t), suites())
}

func TestContract(t *testing.T) {
	for _, suite := range suites() {
		t.Run(cmp.Or(suite.Name, suite.Module), func(t *testing.T) {
			t.Parallel()
			contract.Run(t, suite)
		})
	}
}
