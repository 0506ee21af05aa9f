// JSON-RPC to the daemon, through the WebSocket of `cnmctl web`.

const RETRY_MS = 1000;
// A dead network can leave a WebSocket open for minutes, and the page showing a robot at rest.
const PROBE_MS = 2000;
const SILENCE_MS = 6000;

export class Link {
  #socket;
  #pending = new Map();
  #lastId = 0;
  #heard = 0;
  #handlers;

  constructor(handlers) {
    this.#handlers = handlers;
    this.#connect();
    setInterval(() => this.#probe(), PROBE_MS);
  }

  // Never queued for later: a move asked for while offline must not run on reconnecting.
  call(method, params = {}) {
    if (this.#socket.readyState !== WebSocket.OPEN) {
      return Promise.reject(new Error("Not sent: there is no connection to the robot."));
    }
    const id = ++this.#lastId;
    this.#socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  #connect() {
    const url = new URL("socket", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url);
    this.#socket.onopen = () => {
      this.#heard = performance.now();
      this.#handlers.open();
    };
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = () => this.#drop();
  }

  #receive(message) {
    this.#heard = performance.now();
    if (message.method === "event") this.#handlers.event(message.params);
    const caller = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if (message.error) {
      caller?.reject(Object.assign(new Error(message.error.message), message.error.data));
    } else {
      caller?.resolve(message.result);
    }
  }

  #probe() {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    // A hidden page's timers are slowed, so its silence says nothing.
    if (document.hidden) this.#heard = performance.now();
    if (performance.now() - this.#heard > SILENCE_MS) this.#drop();
    else this.call("status").catch(() => {});
  }

  #drop() {
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    const lost = Object.assign(new Error("The connection was lost."), { kind: "offline" });
    for (const caller of this.#pending.values()) caller.reject(lost);
    this.#pending.clear();
    this.#handlers.close();
    setTimeout(() => this.#connect(), RETRY_MS);
  }
}
