import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checklistFor } from '../../../src/audit/sweep/checklist.ts';

const topicsIn = (text: string) => [...text.matchAll(/^- (.*?): /gm)].map(([, name]) => name);
const topics = (path: string, text = '') => topicsIn(checklistFor([{ path, text }]));

const CASES: [path: string, text: string, topics: string[]][] = [
  ['a.js', "require('express')", ['JavaScript', 'Node servers']],
  ['a.tsx', "'use server'; dangerouslySetInnerHTML", ['JavaScript', 'Server-rendered JavaScript', 'Browser code']],
  ['a.ts', "import 'electron'; import 'openai'", ['JavaScript', 'Electron', 'Model calls']],
  ['a.py', 'from django.db import models', ['Python', 'Django']],
  ['a.py', 'import flask, graphene', ['Python', 'Flask, FastAPI, aiohttp, Tornado', 'GraphQL']],
  ['a.rb', 'class A < ApplicationController', ['Ruby', 'Rails']],
  ['a.php', 'use Illuminate\\Http; add_action(', ['PHP', 'Laravel, Symfony', 'WordPress']],
  ['A.java', 'import org.springframework.web;', ['JVM', 'Spring']],
  ['A.kt', 'import android.os', ['JVM', 'Mobile']],
  ['a.go', '', ['Go']],
  ['a.cs', '', ['.NET']],
  ['a.cpp', '', ['C, C++']],
  ['a.rs', '', ['Rust']],
  ['a.ex', '', ['Elixir']],
  ['a.sol', '', ['Contracts']],
  ['a.sh', '', ['Shell']],
  ['a.jinja2', '', ['Templates']],
  ['a.sql', '', ['SQL']],
  ['.github/workflows/a.yml', '', ['CI']],
  ['docker-compose.yml', '', ['Containers']],
  ['a.yaml', 'apiVersion: v1', ['Kubernetes']],
  ['a.tf', 'resource "aws_s3_bucket"', ['Cloud']],
  ['nginx.conf', '', ['Web servers']],
  ['package.json', '', ['Manifests']],
  ['README.md', 'import flask', []],
];

test('a file gets the checklists of its language and framework, and every checklist fits some file', () => {
  expect(CASES.map(([path, text]) => topics(path, text))).toEqual(CASES.map(([, , expected]) => expected));
  const written = readFileSync(new URL('../../../src/audit/stages/prompts/checklists.md', import.meta.url), 'utf8');
  expect(new Set(CASES.flatMap(([, , expected]) => expected))).toEqual(new Set(topicsIn(written)));
});
