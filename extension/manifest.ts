import { VERSION } from "../base/version.ts";

/** Chrome derives the id from the manifest's public key, so it is the same wherever the folder lies. */
export const EXTENSION_ID = "ghacajimlbpbmenchhfmoknljjcjenfm";

export const MANIFEST = {
  manifest_version: 3,
  name: "Handrail",
  description: "Lets Handrail work in background tabs, inside the limits of your policy.",
  version: VERSION,
  minimum_chrome_version: "140",
  key:
    "MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEA0/VvdqtL63fCA7AAVpl/0O5Zn99U6jfDq/bTYHaOsw7+7cq/E/ZbV4vjPlMpaw2JcVd79fpTuXoQyVWqqPkgdm/FOg7sZHnWha3RXj/3BJR44sbn3iZ7w7RSJXxP0JDczike6B5bxErDAMlUBZ06/XA+6KMnAl4tqXV+IHP0D8hMy/RJ+o840l8oT0nQ9OSA+CoE8lD98h+pXTCukxBeRe4oJPtPZb5c6YBFlcdGcUpBjHgHh/WN8RvEEW7/Io5iAM1++tXKRE6GyJDJsDKNlJIO8h6e7hkGtrXrSqd+qQyuCXNC8YJBiRcO5NFjNeNxYB2jMcqoyWgiMedTrf/PwwIDAQAB",
  background: { service_worker: "worker.js" },
  permissions: [
    "alarms",
    "debugger",
    "declarativeNetRequest",
    "downloads",
    "nativeMessaging",
    "offscreen",
    "storage",
    "tabGroups",
    "tabs",
    "webNavigation",
  ],
  // A network rule may add a header only with access to the site.
  host_permissions: ["*://*/*"],
};
