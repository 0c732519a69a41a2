"""Follow an object in a live window. Drag a box and press Enter; press Q to quit."""

import cv2

import keepsight

camera = cv2.VideoCapture(0)
ok, frame = camera.read()
tracker = keepsight.create()
tracker.init(frame, cv2.selectROI("Keepsight", frame))

while cv2.waitKey(1) != ord("q"):
    ok, frame = camera.read()
    if not ok:
        break
    estimate = tracker.update(frame)
    x, y, w, h = map(round, estimate.box)
    cv2.rectangle(frame, (x, y), (x + w, y + h), (0, 0, 255) if estimate.lost else (0, 255, 0), 2)
    cv2.imshow("Keepsight", frame)
camera.release()
