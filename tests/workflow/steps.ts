export const sh = (id, command, more) => ({ id, tool: "shell_exec", args: { command }, ...more });
export const resultOf = (report, id) => report.steps.find((step) => step.id === id).result;
export const append = (content, more) => ({ tool: "fs_write", args: { path: "log", content, append: true }, ...more });
