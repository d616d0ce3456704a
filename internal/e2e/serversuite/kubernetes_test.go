package serversuite

import (
	"strings"
	"testing"
)

// A real API server on etcd. With no kubelet, a pod is stored and never runs.
func (s service) kubernetes(t *testing.T) {
	s.Sh(t, `systemctl start etcd; mkdir /srv/k8s; cd /srv/k8s; openssl genrsa -out accounts.key 2>/dev/null
		echo 'token-`+planted+`,admin,1,system:masters' >tokens
		systemd-run -q -d kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir . --bind-address 127.0.0.1 --advertise-address 172.17.0.1 \
			--token-auth-file tokens --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
			--service-account-issuer lab --service-cluster-ip-range 10.96.0.0/24 --disable-admission-plugins ServiceAccount`)
	s.Await(t, "curl -fsS --cacert /srv/k8s/apiserver.crt -H 'Authorization: Bearer token-"+planted+"' https://127.0.0.1:6443/readyz")
	s.Sh(t, `kubectl config set-cluster lab --server https://127.0.0.1:6443 --certificate-authority /srv/k8s/apiserver.crt --embed-certs
		kubectl config set-credentials admin --token token-`+planted+`; kubectl config set-context lab --cluster lab --user admin; kubectl config use-context lab
		kubectl create deployment web --image web; kubectl create secret generic db --from-literal note=`+planted+`
		kubectl run jellyfin --image jellyfin --env DB_PASSWORD=`+planted+` --env TZ=Europe/Oslo --save-config`)
	agent := s.add(t, "k8s", `install -d -o labhand ~labhand/.kube; install -o labhand -m 600 ~/.kube/config ~labhand/.kube`)

	for _, tool := range agent.Tools {
		if strings.HasSuffix(tool.Name, "_list") && !tool.Annotations.ReadOnlyHint {
			t.Errorf("%s needs an approval", tool.Name)
		}
		if strings.Contains(tool.Name, "configuration") {
			t.Errorf("%s would show the kubeconfig", tool.Name)
		}
	}
	agent.Call(t, "k8s_pods_list", "").Want(t, `{"text": "~jellyfin"}`)
	agent.Call(t, "k8s_pods_get", `{"name": "jellyfin", "namespace": "default"}`).Want(t, `{"text": "~Europe/Oslo"}`)
	agent.Call(t, "k8s_resources_get", `{"apiVersion": "v1", "kind": "Secret", "name": "db", "namespace": "default"}`).Fails(t, ".*not allowed")
	agent.Call(t, "k8s_resources_list", `{"apiVersion": "v1", "kind": "Secret"}`).Fails(t, ".*not allowed")

	const web, replicas = `"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "namespace": "default"`, "kubectl get deployment web -o jsonpath={.spec.replicas}"
	agent.Call(t, "k8s_resources_get", `{`+web+`, "scale": 0}`).Fails(t, "invalid")
	s.change(t, agent, "k8s_resources_scale", `{`+web+`, "scale": 3}`, false, replicas, "3")
	s.change(t, agent, "k8s_resources_create_or_update", `{"resource": "apiVersion: v1\nkind: Namespace\nmetadata: {name: media}"}`, true,
		"kubectl get namespace media --ignore-not-found -o name", "namespace/media")
	s.change(t, agent, "k8s_pods_delete", `{"name": "jellyfin", "namespace": "default"}`, true, "kubectl get pods -o name", "")
}
