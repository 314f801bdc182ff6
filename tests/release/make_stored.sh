#!/usr/bin/env bash
# Writes what riclab makes in stored/. Run it with release 0.1 on the PATH, and its extras [train] and [raytrace].
set -euo pipefail
cd "$(dirname "$0")/stored"
[ "$(riclab --version)" = "riclab 0.1.0" ]
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -r "$work"' EXIT
export PYTHONDONTWRITEBYTECODE=1 RICLAB_HOME=$work/home

recording() {
  riclab run scenario.yaml --xapp power,policy=target-sinr --seed 7 --out recording
}

experiment() {
  riclab compare scenario.yaml --arm none --arm a3,ttt_ms=320+power,policy=max --seeds 2 --first-seed 5 \
    --seconds 0.6 --set ues.count=4 --out experiment
  rm experiment/report.html
}

map() {
  cat >"$work/blocks.geojson" <<'END'
{"type": "FeatureCollection", "features": [
{"type": "Feature", "properties": {"height": 12}, "geometry": {"type": "Polygon", "coordinates":
 [[[10, 50], [10.0005, 50], [10.0005, 50.0003], [10, 50.0003], [10, 50]]]}},
{"type": "Feature", "properties": {"height": 20}, "geometry": {"type": "Polygon", "coordinates":
 [[[10.001, 50.0006], [10.0015, 50.0006], [10.0012, 50.001], [10.001, 50.0006]]]}}]}
END
  riclab map "$work/blocks.geojson" --site 10.0002,50.0008,15 --site 10.0013,50.0001,25 --resolution-m 10 \
    --rays 20000 --out blocks.map
  rm blocks.png
}

# Trains until the first checkpoint, which is written just after the first weights.
interrupted() {
  local out=weights/$1.safetensors
  shift
  riclab train "$@" --out "$out" &
  until [ -e "$out.checkpoint" ]; do kill -0 $! && sleep 0.01; done
  kill -KILL $!
}

weights() {
  riclab train ddqn --episodes 1 --seconds 2 --seed 3 --out weights/ddqn.safetensors
  riclab train placement --policy sodc --rounds 1 --layouts 2 --seed 3 --out weights/sodc.safetensors
  riclab train placement --policy derric --rounds 1 --layouts 2 --seed 3 --out weights/derric.safetensors
  riclab train power --rounds 1 --seed 3 --out weights/ppo.safetensors
  riclab train cpu --policy deepcog --rounds 1 --stations 2 --samples 20 --seed 3 --out weights/deepcog.safetensors
  interrupted flmr cpu --policy flmr --rounds 40 --stations 2 --samples 20 --seed 3
}

# Starts a service, and waits for the line that has its ports.
serve() {
  riclab serve "$@" --secrets "$work/secrets" >"$work/$1.json" &
  until [ -s "$work/$1.json" ]; do kill -0 $! && sleep 0.1; done
}

address() {
  echo "127.0.0.1:$(python3 -c "import json; print(json.load(open('$work/$1.json'))['$2'])")"
}

smo() {
  riclab serve secrets --secrets "$work/secrets"
  serve broker --e2-port 0 --bus-port 0
  serve emulator campus-base --set ues.count=10 --ric "$(address broker e2)" --lab-port 0
  serve smo --state "$work/state" --bus "$(address broker bus)" --port 0
  RICLAB_URL=http://$(address smo smo) RICLAB_TOKEN=$(cat "$work/secrets/api/token")
  export RICLAB_URL RICLAB_TOKEN
  for xapp in heuristic ddqn lookahead placement cpu-forecast; do
    riclab xapp deploy $xapp
    riclab xapp stop $xapp
  done
  riclab xapp deploy a3,ttt_ms=320
  riclab xapp deploy power,policy=max --shadow
  riclab xapp deploy counter
  riclab xapp config counter label=changed
  echo '{"pct": 85}' >"$work/quota.json"
  riclab policy put night "$work/quota.json" --type Quota_1.0.0
  local plmn='"plmnId": {"mcc": "001", "mnc": "01"}'
  echo '{"scope": {"sliceId": {"sst": 1, '"$plmn"'}}, "tspResources":
    [{"preference": "FORBID", "cellIdList": [{'"$plmn"', "cId": {"ncI": 129}}]}]}' >"$work/forbid.json"
  riclab policy put "not 129" "$work/forbid.json"
  sleep 3 # The SMO saves a store within a second.
  kill $!
  wait $! || true
  mkdir smo
  cp "$work/state/smo.sqlite" smo/
}

for part in "$@"; do "$part"; done
