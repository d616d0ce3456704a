package dockersuite

import "labhand/internal/e2e/contract"

func (w *world) lifecycleChanges() []contract.Case {
	const remember = `field web State.StartedAt >/run/started`
	return []contract.Case{
		{Tool: "docker_start", Args: `{"container": "killed"}`, Setup: w.do(`docker rm -f busy ballast`), Plan: `^Start the container killed \(localhost/box:1\)\.$`,
			Want: `{"changed": true, "state": "running"}`, After: w.do(`is killed State.Status running`),
			Drift: w.drift(`docker start killed`, `docker kill killed`), Undone: w.do(`is killed State.Status exited`)},
		{Name: "already running", Tool: "docker_start", Args: `{"container": "web"}`, Setup: w.do(remember), Plan: "^Start",
			Want: `{"changed": false, "state": "running", "undo": null}`, After: w.do(`is web State.StartedAt "$(cat /run/started)"`)},
		{Name: "dies at once", Tool: "docker_start", Args: `{"container": "crashed"}`, Plan: "^Start",
			Fails: `failed: crashed started and died: exit code 3. Last log lines: .*no such table`},
		{Name: "can't start", Tool: "docker_start", Args: `{"container": "unborn"}`, Plan: "^Start", Fails: `failed: unborn did not start: .*no-such-program`},
		{Name: "a job", Tool: "docker_start", Args: `{"container": "job"}`, Plan: "^Start",
			Want: `{"changed": true, "state": "exited", "exit_code": 0, "undo": null}`, After: w.do(`[[ $(docker logs job | wc -l) == 2 ]]`)},
		{Tool: "docker_stop", Args: `{"container": "killed"}`, Setup: w.do(`docker start killed`), Plan: `^Stop the container killed`,
			Want: `{"changed": true, "state": "exited", "problem": null}`, After: w.do(`is killed State.Status exited`),
			Undone: w.do(`is killed State.Status running; docker stop killed`)},
		{Name: "already stopped", Tool: "docker_stop", Args: `{"container": "killed"}`, Plan: "^Stop", Want: `{"changed": false, "undo": null}`, After: w.do(`is killed State.Status exited`),
			Drift: w.drift(`docker start killed`, `docker stop killed`)},
		{Name: "would delete it", Tool: "docker_stop", Args: `{"container": "fleeting"}`, Setup: w.do(`run fleeting --rm $box idle`), Fails: "conflict: fleeting was run with --rm"},
		{Tool: "docker_restart", Args: `{"container": "web"}`, Setup: w.do(remember), Plan: `^Restart the container web`,
			Want: `{"changed": true, "state": "running"}`, After: w.do(`is web State.Status running; [[ $(field web State.StartedAt) != "$(cat /run/started)" ]]`)},
		{Name: "stays unhealthy", Tool: "docker_restart", Args: `{"container": "sick"}`, Plan: "^Restart", Fails: `failed: sick runs but is unhealthy.*db refused \[redacted\]`},

		{Tool: "docker_stack_stop", Args: `{"stack": "shop"}`, Plan: `^Stop the stack shop: shop-api-1, shop-db-1\.$`,
			Want:  `{"changed": true, "containers": [{"name": "shop-api-1", "state": "exited"}, {"name": "shop-db-1", "state": "exited", "health": null}]}`,
			After: w.do(`is shop-db-1 State.Status exited; before "$(field shop-api-1 State.FinishedAt)" "$(field shop-db-1 State.FinishedAt)"`),
			Drift: w.drift(`docker stop shop-api-1`, `docker start shop-api-1`), Undone: w.do(`is shop-api-1 State.Status running; docker stop shop-api-1 shop-db-1`)},
		{Tool: "docker_stack_start", Args: `{"stack": "shop"}`, Plan: `^Start the stack shop: shop-db-1, shop-api-1\.$`,
			Want:   `{"changed": true, "containers": [{"name": "shop-db-1", "health": "healthy"}, {"name": "shop-api-1", "state": "running"}]}`,
			After:  w.do(`is shop-api-1 State.Status running; before "$(field shop-db-1 State.StartedAt)" "$(field shop-api-1 State.StartedAt)"`),
			Drift:  w.drift(`docker start shop-api-1`, `docker stop shop-api-1`),
			Undone: w.do(`is shop-db-1 State.Status exited; docker start shop-db-1 shop-api-1; await is shop-db-1 State.Health.Status healthy`)},
		{Name: "that is down", Tool: "docker_stack_start", Args: `{"stack": "old"}`, Fails: "not_found: .*down has no containers"},
		{Tool: "docker_stack_restart", Args: `{"stack": "moved"}`, Setup: w.do(`field moved-one-1 State.StartedAt >/run/started`), Plan: `^Restart the stack moved: moved-one-1\.$`,
			Want:  `{"changed": true, "containers": [{"name": "moved-one-1", "state": "running"}]}`,
			After: w.do(`before "$(cat /run/started)" "$(field moved-one-1 State.StartedAt)"`), Drift: w.drift(`docker stop moved-one-1`, `docker start moved-one-1`)},
	}
}

// sharingChanges has torrent in the network of vpn, and indexer in that of torrent.
func (w *world) sharingChanges() []contract.Case {
	const (
		vpn      = `{"container": "vpn"}`
		setup    = `run vpn --network bridge $box idle; run torrent --network container:vpn $box idle; run indexer --network container:torrent $box idle`
		online   = `online torrent; online indexer`
		newcomer = `run newcomer --network container:vpn $box idle`
	)
	return []contract.Case{
		{Name: "reconnects those that share its network", Tool: "docker_restart", Args: vpn, Setup: w.do(setup), Plan: "^Restart",
			Want: `{"reconnected": ["torrent", "indexer"]}`, After: w.do(online), Drift: w.drift(newcomer, `docker rm -f newcomer`)},
		{Name: "cuts off those that share its network", Tool: "docker_stop", Args: vpn, Plan: "^Stop",
			Want: `{"changed": true}`, After: w.do(`if online torrent; then false; fi`), Undone: w.do(online)},
		{Name: "whose network others share", Tool: "docker_remove", Args: vpn, Plan: "^Stop and delete",
			Want: `{"changed": true}`, After: w.do(`gone container vpn`), Drift: w.drift(newcomer, `docker rm -f newcomer`)},
		{Name: "that could not start again", Tool: "docker_restart", Args: `{"container": "torrent"}`, Fails: "conflict: torrent would not start again"},
	}
}

func (w *world) stackChanges() []contract.Case {
	const (
		blog = `{"stack": "blog"}`
		file = ` /opt/stacks/blog/compose.yaml`
		// Compose 1 would name the containers with underscores.
		create = `docker rm -f indexer torrent; publish blog:1 1; files blog <<-YAML
			services:
			  web: {image: "$registry/blog:1", container_name: blog-web, command: idle, volumes: ["posts:/posts"], environment: {API_TOKEN: env-secret-4f9a1c}}
			  cron: {image: "$box", container_name: blog-cron, command: idle, network_mode: none}
			volumes: {posts: {}}
		YAML`
		edit, unedit = `sed -i 's/command: idle, volumes/privileged: true, &/'` + file, `sed -i 's/privileged: true, //'` + file
		version      = `[[ $(docker exec blog-web cat /version) == `
		stopCron     = `docker stop blog-cron`
	)
	return []contract.Case{
		{Name: "that is new", Tool: "docker_stack_up", Args: blog, Setup: w.do(create),
			Plan:  `^Bring up the stack blog from /opt/stacks/blog/compose.yaml: pull localhost:5000/blog:1; create cron, web\.$`,
			Want:  `{"changed": true, "containers": [{"name": "blog-cron"}, {"name": "blog-web", "state": "running"}]}`,
			After: w.do(`is blog-web State.Status running`), Drift: w.drift(edit, unedit), Undone: w.do(`gone container blog-web; docker volume inspect blog_posts`)},
		{Name: "of one service", Tool: "docker_stack_up", Args: `{"stack": "blog", "service": "web"}`, Plan: `: create web\.$`,
			Want: `{"containers": [{"name": "blog-web"}]}`, After: w.do(`is blog-web State.Status running; gone container blog-cron`)},
		{Name: "without a record", Tool: "docker_stack_rollback", Args: `{"stack": "shop"}`, Fails: "conflict: .*no record"},
		{Name: "of the rest", Tool: "docker_stack_up", Args: blog, Plan: `: create cron; start if stopped web\.$`,
			Want: `{"containers": [{"changed": true}, {"changed": false}], "undo": null}`, After: w.do(`is blog-cron State.Status running`)},
		{Name: "and its undo", Tool: "docker_stack_update", Args: blog, Setup: w.do(`publish blog:1 2`), Plan: `^Update the stack blog`,
			Want: `{"changed": true}`, After: w.do(version + `'blog:1 2' ]]`), Drift: w.drift(edit, unedit), Undone: w.do(version + `'blog:1 1' ]]`)},
		{Name: "that holds", Tool: "docker_stack_update", Args: `{"stack": "blog", "on_failure": "rollback"}`, Plan: `and roll back if that fails\.$`,
			Want: `{"changed": true}`, After: w.do(version + `'blog:1 2' ]]`)},
		{Tool: "docker_stack_rollback", Args: blog, Plan: `^Roll the stack blog back .* Data is not rolled back\.$`,
			Want: `{"changed": true, "note": "~Data is not rolled back"}`, After: w.do(version + `'blog:1 1' ]]`),
			Drift: w.drift(`run newcomer --network container:blog-web $box idle`, `docker rm -f newcomer`)},
		{Tool: "docker_stack_down", Args: blog, Plan: `^Take down the stack blog: stop and delete blog-cron, blog-web, `,
			Want:  `{"removed": ["blog-cron", "blog-web"], "networks": ["blog_default"]}`,
			After: w.do(`gone container blog-web; gone network blog_default; docker volume inspect blog_posts`), Drift: w.drift(stopCron, `docker start blog-cron`),
			Undone: w.do(`is blog-web State.Status running`)},
	}
}

func (w *world) adminChanges() []contract.Case {
	const api = `$(docker ps -q --filter label=com.docker.compose.service=api)`
	return []contract.Case{
		{Tool: "docker_exec", Args: `{"container": "web", "command": ["sh", "-c", "touch \"/touched/$0\"; echo $DB_PASSWORD; echo oops >&2; exit 4", "a; b"]}`,
			Plan: `^Run in the container web .*: sh -c '.*' 'a; b'`, Want: `{"changed": true, "exit_code": 4, "stdout": "[redacted]\n", "stderr": "oops\n"}`,
			After: w.do(`test -e '/srv/touched/a; b'`), Drift: w.drift(`docker rename web aside; run web $box idle`, `docker rm -f web; docker rename aside web`)},
		{Tool: "docker_pull", Args: `{"image": "localhost:5000/stale:1"}`, Plan: `^Pull the image localhost:5000/stale:1 from localhost:5000\.$`,
			Want:  `{"changed": true, "previous_id": "*", "on_previous": ["stale"]}`,
			After: w.do(`[[ $(docker run --rm --network none $registry/stale:1 cat /version) == 'stale:1 2' ]]`), Constant: "it names only the image that it was given"},
		{Tool: "docker_pull", Args: `{"image": "localhost:5000/none"}`, Plan: "none:latest", Fails: "(not_found|failed): localhost:5000/none:latest was not pulled"},
		{Tool: "docker_pull", Args: `{"image": "../Bad name"}`, Fails: "invalid: image is no image name"},

		{Tool: "docker_stack_update", Args: `{"stack": "shop", "service": "api"}`, Setup: w.do(`publish app:1 2; field shop-db-1 Id >/run/db`),
			Plan: `^Update the stack shop from /srv/shop/compose.yaml: pull localhost:5000/app:1, then recreate if changed and start api, db\.$`,
			Want: `{"changed": true, "containers": [{"name": "~^shop.api.1$", "state": "running", "previous_image": "~^localhost:5000/app@sha256:[0-9a-f]{64}$"},
				{"changed": false, "previous_image": null}]}`,
			After: w.do(`[[ $(docker exec ` + api + ` cat /version) == 'app:1 2' ]]; is shop-db-1 Id "$(cat /run/db)"`)},
		{Name: "with nothing new", Tool: "docker_stack_update", Args: `{"stack": "shop"}`, Plan: `start api, db`,
			Want: `{"changed": false, "containers": [{"changed": false}, {"changed": false}]}`, After: w.do(`is shop-db-1 Id "$(cat /run/db)"`)},
		{Name: "of one service", Tool: "docker_stack_update", Args: `{"stack": "shop", "service": "db"}`, Plan: `pull nothing, then .* start db\.$`,
			Want: `{"changed": false, "containers": [{"name": "shop-db-1"}]}`, After: w.do(`is shop-db-1 Id "$(cat /run/db)"`)},
		{Name: "whose files are gone", Tool: "docker_stack_update", Args: `{"stack": "moved"}`, Fails: "conflict: /srv/moved/compose.yaml is not on the host"},
		{Name: "with a variable from the shell", Tool: "docker_stack_update", Args: `{"stack": "shop"}`,
			Setup: w.do(`sed -i 's/env-secret-4f9a1c/"${SHOP_TOKEN}"/' /srv/shop/compose.yaml`), Fails: "conflict: .*would be blank: SHOP_TOKEN"},

		{Tool: "docker_log_truncate", Args: `{"container": "terminal"}`, Plan: `^Empty the log of the container terminal .*, [0-9.]+ MB now\. Its lines are lost\.$`,
			Want: `{"changed": true}`, After: w.do(`[[ -z $(docker logs terminal) ]]`),
			Drift: w.drift(`docker rename terminal aside; run terminal $box echo new; docker wait terminal`, `docker rm terminal; docker rename aside terminal`)},
		{Name: "that keeps none", Tool: "docker_log_truncate", Args: `{"container": "silent"}`, Fails: "conflict: silent has the log driver none"},

		{Name: "in use", Tool: "docker_volume_remove", Args: `{"volume": "data"}`, Fails: "conflict: the volume data is used by web"},
		{Tool: "docker_remove", Args: `{"container": "web"}`, Plan: `^Stop and delete the container web .*volumes stay`,
			Want: `{"changed": true, "removed": "web"}`, After: w.do(`gone container web; docker volume inspect data`)},
		{Name: "that was run with --rm", Tool: "docker_remove", Args: `{"container": "fleeting"}`, Plan: `anonymous volumes go too`,
			Want: `{"changed": true}`, After: w.do(`await gone container fleeting`)},
		{Tool: "docker_volume_remove", Args: `{"volume": "old_kept"}`, Plan: `^Delete the volume old_kept of the stack old and all data in it\.$`,
			Want: `{"changed": true, "removed": "old_kept"}`, After: w.do(`gone volume old_kept`),
			Drift: w.drift(`docker volume rm old_kept; docker volume create old_kept`, `docker volume rm old_kept; docker volume create --label com.docker.compose.project=old old_kept`)},

		{Name: "spares a stopped container's network", Tool: "docker_prune", Args: `{"kind": "networks"}`, Setup: w.do(`docker create --name waiting --network front $box idle`),
			Plan: `^Delete 1 unused network: spare-net\.$`, Want: `{"changed": true, "removed": ["spare-net"]}`, After: w.do(`gone network spare-net; docker network inspect front`),
			Drift: w.drift(`docker network create late`, `docker network rm late`)},
		{Tool: "docker_prune", Args: `{"kind": "networks"}`, Fails: "conflict: there is no unused network"},
		{Tool: "docker_prune", Args: `{"kind": "images"}`, Plan: `^Delete 4 unused images: .*localhost/spare:1`,
			Want: `{"count": 4, "kept": null}`, After: w.do(`gone image localhost/spare:1; gone image localhost/spare:also; docker image inspect $box`)},
		{Tool: "docker_prune", Args: `{"kind": "containers"}`, Plan: `^Delete 10 stopped containers: crashed, grumpy, hog, job, `,
			Want: `{"count": 10, "kept": null}`, After: w.do(`gone container hog; is stale State.Status running`)},
	}
}
