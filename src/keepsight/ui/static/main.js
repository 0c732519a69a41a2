// Starts the page. Each module wires up its own part.
import "./stage.js";
import "./gestures.js";
import "./timeline.js";
import "./objects.js";
import "./panels.js";
import "./keys.js";
import { keepInStep } from "./sync.js";

keepInStep();
