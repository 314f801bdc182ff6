// An xApp with no SDK: it gives each base station its last CPU need plus some headroom.
//
// Run `npm install`, and then `riclab run vran --xapp "command:node xapp.js"`, or attach that to a running RIC with
// `riclab xapp attach`. Either sets the variables that it reads.
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";
import { curveKeyPair, Dealer } from "zeromq";

const { RICLAB_BUS, RICLAB_BUS_PUBLIC_KEY, RICLAB_XAPP_NAME, RICLAB_XAPP_TOKEN } = process.env;
const HEADROOM_PCT = JSON.parse(process.env.RICLAB_XAPP_CONFIG ?? "{}").headroom_pct ?? 10;

const root = new protobuf.Root();
root.resolvePath = (_, file) => fileURLToPath(new URL(`../../proto/${file}`, import.meta.url));
await root.load("e2proto/v1/bus.proto");
const [PeerMessage, BrokerMessage, Report] = ["PeerMessage", "BrokerMessage", "Report"].map((n) => root.lookupType(n));
const Cause = root.lookupEnum("Cause").values;

const socket = new Dealer({ routingId: randomUUID(), receiveTimeout: 500, linger: 0 });
if (RICLAB_BUS_PUBLIC_KEY) {
  const { publicKey, secretKey } = curveKeyPair(); // Any will do: the token says who this is.
  socket.curveServerKey = RICLAB_BUS_PUBLIC_KEY;
  socket.curvePublicKey = publicKey;
  socket.curveSecretKey = secretKey;
}
socket.connect(`tcp://${RICLAB_BUS}`);
const send = (message) => socket.send(PeerMessage.encode(PeerMessage.fromObject(message)).finish());

const selections = [{ table: "cells", measurements: ["VR.VCpuUsageMean", "cpu_throttled_pct"] }];
const subscriptions = [{ periodUs: 200_000, selections }];
const hello = { protocolVersion: 1, name: RICLAB_XAPP_NAME, token: RICLAB_XAPP_TOKEN, subscriptions };
let epoch;
let sequence = 0;

function quotas(indication) {
  const { rows, columns } = Report.decode(indication.report).tables.cells;
  const column = (name) => columns.find((found) => found.name === name);
  const floats = (name) => new Float32Array(Uint8Array.from(column(name).data).buffer); // The copy aligns the bytes.
  const throttled = floats("cpu_throttled_pct");
  const quota = floats("VR.VCpuUsageMean").map((used, row) => Math.min(used + throttled[row] + HEADROOM_PCT, 100));
  const table = {
    rows,
    columns: [
      { name: "cell", type: "DATA_TYPE_INT64", data: column("id").data },
      { name: "quota_pct", type: "DATA_TYPE_FLOAT32", data: new Uint8Array(quota.buffer) },
    ],
  };
  return { sequence: ++sequence, control: { name: "CpuQuota", table, reasons: ["from JavaScript"] } };
}

await send({ hello });
for (;;) {
  const frames = await socket.receive().catch((error) => (error.code === "EAGAIN" ? null : Promise.reject(error)));
  const { welcome, tick, error } = frames ? BrokerMessage.decode(frames[0]) : {};
  if (!frames || error?.cause === Cause.CAUSE_STALE_EPOCH) await send({ hello });
  else if (error) throw new Error(error.detail);
  else if (welcome) epoch = welcome.epoch;
  else if (tick) await send({ done: { epoch, controls: tick.indications.map(quotas) } });
}
