import assert from "node:assert/strict";
import { Connection, MAX_FRAME_BYTES } from "./connection.ts";
import { newSecret, proveSecret, Server, tcpNetwork } from "./network.ts";

const network = tcpNetwork("127.0.0.1");

/** A server that echoes messages, and a client that has not shaken hands. */
async function echo(secret: string) {
  const state = { served: 0, ended: Promise.withResolvers<Error>() };
  const server = await Server.start<unknown, unknown>(network, secret, async (connection) => {
    state.served++;
    try {
      while (true) connection.send(await connection.receive());
    } catch (error) {
      state.ended.resolve(error as Error);
    }
  });
  const client = new Connection<unknown, unknown>(await network.connect(server.address));
  return { state, client, [Symbol.asyncDispose]: () => (client.close(), server.close()) };
}

Deno.test("messages of every size arrive whole and in order", async () => {
  const secret = newSecret();
  await using peer = await echo(secret);
  await proveSecret(peer.client, secret);
  const sizes = [0, 1, 32_763, 65_531, 65_532, 65_533, 70_000, MAX_FRAME_BYTES, 2 * MAX_FRAME_BYTES + 1];
  const bytes = (size: number) => new Uint8Array(size).map((_, index) => index * 7 + (index >> 16));
  const messages = [
    ...sizes.map((size) => ({ size, buffers: [bytes(size), bytes(3)] })),
    ...Array.from({ length: 2000 }, (_, index) => ({ text: "é".repeat(index % 100) })),
    { buffers: [] },
    { text: "x".repeat(MAX_FRAME_BYTES + 5) },
  ];
  for (const message of messages) peer.client.send(message);
  for (const message of messages) assert.deepEqual(await peer.client.receive(), message);
});

Deno.test("a peer with the wrong secret, or with frames in place of a proof, is never served", async () => {
  await using wrong = await echo(newSecret());
  await assert.rejects(proveSecret(wrong.client, newSecret()), /closed/);
  await using rude = await echo(newSecret());
  await rude.client.readBytes(32);
  rude.client.send({ text: "x".repeat(100) });
  await assert.rejects(rude.client.readBytes(1), /closed/);
  assert.deepEqual([wrong.state.served, rude.state.served], [0, 0]);
});

Deno.test("an oversized frame or message ends the connection before its bytes are read", async () => {
  const hugeMessage = new Uint8Array([8, 0, 0, 0, ...new Uint8Array(Float64Array.of(2 ** 40).buffer)]);
  for (const bytes of [new Uint8Array(Uint32Array.of(MAX_FRAME_BYTES + 1).buffer), hugeMessage]) {
    const secret = newSecret();
    await using peer = await echo(secret);
    await proveSecret(peer.client, secret);
    await peer.client.writeBytes(bytes);
    await assert.rejects(peer.client.receive(), /closed/);
    assert.match((await peer.state.ended.promise).message, /oversized/);
  }
});

Deno.test("a read from a silent peer times out", async () => {
  const secret = newSecret();
  await using peer = await echo(secret);
  await proveSecret(peer.client, secret);
  peer.client.closeIfSilent(20);
  await assert.rejects(peer.client.receive(), /silent for 20 ms/);
});
