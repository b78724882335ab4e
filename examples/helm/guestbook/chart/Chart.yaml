apiVersion: v2
name: guestbook
description: A page on a volume, behind a password
version: 1.0.0
