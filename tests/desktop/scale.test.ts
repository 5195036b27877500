import { Screen } from "./screen.ts";

Deno.test("a click lands on its control at the scales between the usual ones, which KDE offers", async () => {
  await using screen = await Screen.start("1800x1400");
  const { call, find, open } = await screen.client();
  for (const scale of ["1.0625", "1.125", "1.375", "2.5"]) {
    const { pid, end } = await open(screen.fixture("qt"), { QT_SCALE_FACTOR: scale });
    await call("ui_window_action", { pid, action: "move", x: 900, y: 700 });
    await call("ui_action", { ref: (await find(pid, { role: "TextField" })).ref, action: "set_value", value: scale });
    for (const title of ["Urgent", "Submit"]) {
      const { x, y, height } = (await find(pid, { title })).frame;
      await call("ui_mouse", { action: "click", x: x + 10, y: y + height / 2 });
    }
    await screen.logged(`order ${scale}|True`);
    await end();
  }
});
