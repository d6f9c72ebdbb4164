// Calls to the server.

export class Refusal extends Error {
  /** `status` is 0 if the server was not reached. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(method, path, body, signal) {
  let response;
  try {
    const headers = body && { "Content-Type": "application/json" };
    response = await fetch(`api/${path}`, { method, headers, body: body && JSON.stringify(body), signal });
    if (response.ok) return await response.json();
  } catch {
    throw new Refusal("The server cannot be reached.", 0);
  }
  const { error } = await response.json().catch(() => ({}));
  const plainly = response.status === 404 ? "nothing has that address" : `the server answered ${response.status}`;
  throw new Refusal(`${error ?? plainly}.`, response.status);
}
