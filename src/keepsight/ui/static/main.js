// Starts the page. Each module wires up its own part.
import "./stage.js";
import "./gestures.js";
import "./timeline.js";
import "./objects.js";
import "./panels.js";
import "./keys.js";
import { keepInStep } from "./sync.js";

// For the console, tests and benchmarks. Firefox would give their own `import` a second copy of each module.
globalThis.pageModule = (name) => import(`./${name}.js`);

keepInStep();
