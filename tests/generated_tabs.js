// Drives several tabs' drafts against the real server, through a seeded sequence of steps and outages.
// Every line that is typed is different, so at the end each must be found in a file or among its earlier versions.
async (seed) => {
  const { Drafts } = await import("/static/drafts.js");
  const { ask, workspace } = await import("/static/requests.js");
  let state = seed * 7919 + 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const names = [`a${seed}.py`, `b${seed}.py`], typed = [], log = [];
  const newStorage = () =>
    Object.create({
      getItem(key) { return this[key] ?? null; },
      setItem(key, value) { this[key] = value; },
      removeItem(key) { delete this[key]; },
    });
  const devices = [0, 1].map(() => ({ storage: newStorage(), network: "up" }));
  const fetchState = async () => {
    const answer = await ask(`${workspace.lesson}/state`);
    return { drafts: answer.drafts.filter(({ name }) => names.includes(name)) };
  };

  async function open(device) {
    const through = (send) => async (body) => {
      const network = device.network, answer = network === "down" ? null : await send(body);
      return network === "up" ? answer : { status: 0, error: "The server cannot be reached." };
    };
    const save = through((body) => ask(workspace.drafts_url, body)), keep = through((body) => ask(`${workspace.drafts_url}/keep`, body));
    const drafts = new Drafts({ save, keep, state: through(fetchState) }, () => device.storage, ["sample"], (await fetchState()).drafts);
    return { device, drafts };
  }

  const tabs = [await open(devices[0]), await open(devices[0]), await open(devices[1])];
  const line = () => (typed.push(`<${typed.length}>`), `${typed.at(-1)}\n`);
  function type({ drafts }, name) {
    const draft = drafts.get(name);
    if (draft?.text == null) drafts.replace(name, line());
    else drafts.edit(draft, draft.text + line());
  }
  const steps = {
    type,
    typeAgain: type,
    async typeWhileSaving(tab, name) {
      const saving = tab.drafts.flush();
      await new Promise(setTimeout);
      type(tab, name);
      await saving;
    },
    save: ({ drafts }) => drafts.flush(),
    sync: ({ drafts }) => drafts.sync(),
    restore: ({ drafts }, name) => drafts.replace(name, line()),
    remove: ({ drafts }, name) => drafts.replace(name, null),
    settle: ({ drafts }) => drafts.all().forEach((draft) => drafts.settle(draft, random() < 0.5)),
    reload: async (tab) => Object.assign(tab, await open(tab.device)),
    outage: ({ device }) => (device.network = pick(["up", "up", "down", "losing replies"])),
  };
  for (let count = 0; count < 45; count++) {
    const [step, position, name] = [pick(Object.keys(steps)), pick([0, 1, 2]), pick(names)];
    await steps[step](tabs[position], name);
    log.push(`${step} ${position} ${name} ${tabs[position].device.network}`);
  }

  devices.forEach((device) => (device.network = "up"));
  for (let round = 0; round < 3; round++) {
    for (const tab of tabs) await steps.sync(tab), steps.settle(tab), await steps.save(tab);
  }
  const saved = (await fetchState()).drafts, texts = saved.map(({ text }) => text);
  for (const name of names) texts.push(...(await ask(`${workspace.drafts_url}/history?name=${name}`)).versions.map(({ text }) => text));
  const problems = [
    ...typed.filter((each) => !texts.join("").includes(each)).map((each) => `${each} is lost`),
    ...tabs.flatMap(({ drafts }) => saved.filter(({ name, text }) => drafts.get(name).text !== text).map(({ name }) => `a tab has another ${name}`)),
    ...devices.flatMap(({ storage }) => Object.keys(storage).map((key) => `${key} is still in a browser`)),
  ];
  return { typed: typed.length, problems: problems.length ? [...problems, ...log] : [] };
}
