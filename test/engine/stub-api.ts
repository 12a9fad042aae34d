/** In place of the network: a runtime's `sendHop`, which answers with what `answer` gives for the number that ends the URL. */
export const stubApi =
  (answer: (id: number, url: URL) => any) =>
  async ({ url }) => {
    const id = Number(url.pathname.split('/').at(-1));
    const { status = 200, headers = {}, json = { id }, breaksWith } = (await answer(id, url)) ?? {};
    async function* body() {
      yield Buffer.from(JSON.stringify(json));
      if (breaksWith) throw breaksWith;
    }
    return { status, statusText: '', headers: { 'content-type': 'application/json', ...headers }, body: body() };
  };
